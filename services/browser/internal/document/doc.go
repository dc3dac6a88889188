// Package document reads a downloaded CSV file, workbook, PDF or text file into tables and text. It masks nothing.
//
// A file is a site's, and may be hostile. Each reader stops at the limits below, and none has work to do at start-up.
//
// # What is guessed
//
// A file's contents say what kind it is. Text is a table if its name ends in .csv, .tsv, .tab, .psv or .xls.
//
//   - The encoding is UTF-8, or UTF-16 with a byte order mark. Anything else is read as Windows-1252.
//   - The separator is that of a first line such as "sep=;", or else whichever of tab, semicolon, bar and comma splits
//     the rows most evenly.
//   - The header is looked for in the first 30 rows. If the first row is data, the keys are column_1 and so on. A short
//     row is filled with empty strings, a long one gets further keys, and an empty one is left out.
//   - A workbook's percentages and leading zeros are kept. Hidden rows and columns are read, and a merged cell is in its
//     first place only. A formula gives the result that was saved with it, or else its own text.
//
// "go test -bench Read" times each format.
package document
