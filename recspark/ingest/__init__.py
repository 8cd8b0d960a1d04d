"""Files and tables to checked, coded histories."""
