/** A table that Python has worded, and that the static copy shows too. See `widgets/tables.py`. */

export interface Cell {
  text: string;
  note?: string;
}

export interface Table<Row, Heading = string> {
  rows: Row[];
  header: Heading[];
  title?: string;
  caption?: string;
}
