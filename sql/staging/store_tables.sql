-- What the rows were read under: the version, the reading options and the users to drop, as one hash.
create table if not exists settings (signature varchar);

-- One row for each file on disk that has been hashed. The stamp is its path, size, times and inode.
create table if not exists hashes (stamp varchar, sha256 varchar);

-- One row for each source: how its tables are read, as JSON. The key starts with the hash of its content.
create table if not exists readings (key varchar, readings varchar);

-- One row for each table that has been read. The key is the hash of its source's key and its reading.
create table if not exists parts (key varchar, part_id integer, columns varchar[], findings varchar);

-- One row for each text in a column of a part. Its code is its place among that column's, from 0.
create table if not exists texts (part_id integer, name varchar, text varchar);

-- One row for each event, in the order of its source. Compressing would take half as long as parsing did.
create table if not exists tidy_rows (
    part_id integer,
    user_id integer using compression uncompressed,
    item_id integer using compression uncompressed,
    rating double using compression uncompressed,
    occurred_at timestamptz using compression uncompressed
);

-- One row for each event of a part that has any of these, in the same order.
create table if not exists details (part_id integer, position bigint, event integer, title integer);

-- One row for each line, or cell of a sheet, that could not be read.
create table if not exists rejected_rows (part_id integer, line bigint, reason varchar, text varchar, user_id varchar);

-- One row for each unrated row, under --unrated-is-seen.
create table if not exists seen_pairs (part_id integer, user_id varchar, item_id varchar);
