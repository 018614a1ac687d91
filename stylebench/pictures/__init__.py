"""Pictures and films of datasets and policies. Those of records are in report/."""
