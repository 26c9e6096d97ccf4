"""The wire protocols: each turns a chat into a request and a reply into text."""
