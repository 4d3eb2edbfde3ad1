"""Read a table from the files and arrays in which users keep one.

`table.read_table` is the way in. It chooses among `delimited`, `workbook`, `parquet`, `arff`,
`libsvm`, `matlab` and `arrays`. Text files and workbooks need guesses, which `dialect`, `heading`
and `trimming` make, and `serial_log` for a capture. `folders` and `joining` read a folder.
"""
