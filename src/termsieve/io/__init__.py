"""Files in, batches of labelled text out; tables in, files out."""
