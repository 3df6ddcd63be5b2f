CREATE TABLE export.export_notes (report VARCHAR, name VARCHAR, count BIGINT, text VARCHAR);

COMMENT ON TABLE export.export_notes IS 'One row for each filter of this export, and each thing that a report leaves out.';
COMMENT ON COLUMN export.main.export_notes.report IS 'The table it is about; NULL for a filter.';
COMMENT ON COLUMN export.main.export_notes.name IS 'The name of the note or filter.';
COMMENT ON COLUMN export.main.export_notes.count IS 'How many rows, replies or runs the note is about.';
COMMENT ON COLUMN export.main.export_notes.text IS 'The note as a sentence, or the filter as an option.';
