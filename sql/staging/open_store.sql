-- Without a limit it would keep a copy of every row that passes. Each thread needs its share of the memory.
set memory_limit = '192MB';
set threads = 2;
-- Compressing would take half as long as parsing did.
set force_compression = 'uncompressed';

-- One row for each small thing that is remembered, as JSON. Each part's rows have tables of their own.
create table if not exists memos (key varchar, value varchar);
