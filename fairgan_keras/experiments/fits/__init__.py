"""The fits behind the tables and figures. Workers import these, and with them TensorFlow."""
