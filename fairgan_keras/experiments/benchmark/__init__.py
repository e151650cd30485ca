"""FairClassifier beside other libraries: the tasks, the methods, their trials and the report."""
