-- What the rows were read under: the version, the reading options and the users to drop, as one hash.
create table if not exists settings (signature varchar);

-- One row for each file on disk that has been hashed. The stamp is its path, size, times and inode.
create table if not exists hashes (stamp varchar, sha256 varchar);

-- One row for each table in a source. The key starts with the hash of the source's content.
create table if not exists parts (part_id integer, key varchar, n_columns integer, facts varchar);

-- One row for each id in a part: its users, then its items. An id's code is its place among those, from 0.
create table if not exists ids (part_id integer, is_item boolean, id varchar);

-- One row for each rating, in the order of its source. Compressing would take half as long as parsing did.
create table if not exists tidy_rows (
    part_id integer,
    user_code integer using compression uncompressed,
    item_code integer using compression uncompressed,
    rating double using compression uncompressed,
    rated_at timestamptz using compression uncompressed
);

-- One row for each rating in a part whose dates could have the day or the month first: the second reading.
create table if not exists other_times (part_id integer, month_first_at timestamptz);

-- One row for each line, or cell of a sheet, that could not be read.
create table if not exists rejected_rows (part_id integer, line bigint, reason varchar, text varchar, user_id varchar);
