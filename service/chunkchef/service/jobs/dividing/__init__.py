"""Divides a file's pages into documents, and gives each its recipe. Only `divider` is not pure."""
