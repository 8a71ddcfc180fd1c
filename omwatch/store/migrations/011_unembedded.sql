-- The prose that still needs vectors. 2097152 is archive.passages.TOOL_STRAND.
CREATE INDEX strands_unembedded_idx ON strands (first) WHERE embedded < size AND NOT first & 2097152;
