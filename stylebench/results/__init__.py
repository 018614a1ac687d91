"""Records: their formats, the one place that builds them, and the files of an output folder."""
