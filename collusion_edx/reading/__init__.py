"""Events, logs and tables to submissions and activity. No Django."""
