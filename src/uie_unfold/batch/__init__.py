"""Many files: where each goes, who renders it, and the record of what is done."""
