-- Without a limit it would keep a copy of every row that passes. Each thread needs its share of the memory.
set memory_limit = '192MB';
set threads = 2;
-- Compressing would take half as long as parsing did.
set force_compression = 'uncompressed';

-- One row for each small thing that is remembered, as JSON. The other tables are made as rows arrive.
create table if not exists memos (part integer, key varchar, value varchar);
