"""What mail programs and signing tools wrap content in. Sources take its files out, and reading its body."""
