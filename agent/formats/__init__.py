"""Files as people save them: tables, the values in their cells, and catalogs."""
