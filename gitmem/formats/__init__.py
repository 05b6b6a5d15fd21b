"""Each kind of file: parse, render, merge. Text in, values out, no I/O."""
