"""Read a table from the files and arrays in which users keep one."""
