-- What the schema `fanfold` was like just after its migrations. See spare_schema.py.
CREATE SCHEMA as_migrated;
CREATE TABLE as_migrated.definition (digest text);
CREATE TABLE as_migrated.first_rows (relation regclass, content json);
CREATE TABLE as_migrated.counters (counter regclass, next_value bigint);

-- Changes with any object of the schema, and when a table is analysed. A catalog row's xmin is the
-- transaction that wrote it. TRUNCATE rewrites the rows of pg_class, so those count by their values.
CREATE FUNCTION as_migrated.digest() RETURNS text LANGUAGE sql AS $$
    WITH schema AS (SELECT oid, nspacl FROM pg_namespace WHERE nspname = 'fanfold'),
    relations AS (
        SELECT oid, relname, reloptions, relacl, relowner, relreplident, relrowsecurity
        FROM pg_class WHERE relnamespace = (SELECT oid FROM schema) AND oid >= 16384
    ),
    oids AS (SELECT array_agg(oid) AS oids FROM relations)
    SELECT md5(string_agg(part, ' ' ORDER BY part)) FROM (
        SELECT schema::text FROM schema
        UNION ALL SELECT relations::text FROM relations
        UNION ALL SELECT xmin::text FROM pg_proc
            WHERE pronamespace = (SELECT oid FROM schema) AND oid >= 16384
        UNION ALL SELECT xmin::text FROM pg_attribute, oids WHERE attrelid = ANY (oids) AND attnum > 0
        UNION ALL SELECT xmin::text FROM pg_constraint, oids WHERE conrelid = ANY (oids)
        UNION ALL SELECT xmin::text FROM pg_sequence, oids WHERE seqrelid = ANY (oids)
        UNION ALL SELECT xmin::text FROM pg_statistic, oids WHERE starelid = ANY (oids)
        UNION ALL SELECT xmin::text FROM pg_trigger, oids WHERE tgrelid = ANY (oids)
    ) AS parts (part)
$$;

CREATE FUNCTION as_migrated.used_tables() RETURNS SETOF regclass LANGUAGE sql AS $$
    SELECT oid FROM pg_class
    WHERE relnamespace = to_regnamespace('fanfold') AND relkind = 'r' AND oid >= 16384
      AND (pg_relation_size(oid) > 0 OR reltuples >= 0)
$$;

CREATE FUNCTION as_migrated.remember() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    relation regclass;
BEGIN
    TRUNCATE as_migrated.definition, as_migrated.first_rows, as_migrated.counters;
    INSERT INTO as_migrated.definition VALUES (as_migrated.digest());
    FOR relation IN SELECT as_migrated.used_tables() LOOP
        EXECUTE format(
            'INSERT INTO as_migrated.first_rows SELECT $1, json_agg(it) FROM %s AS it', relation
        ) USING relation;
    END LOOP;
    INSERT INTO as_migrated.counters
    SELECT format('fanfold.%I', sequencename)::regclass,
           coalesce(last_value + increment_by, start_value)
    FROM pg_sequences WHERE schemaname = 'fanfold';
END
$$;

CREATE FUNCTION as_migrated.put_away() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    kept record;
BEGIN
    IF (as_migrated.digest() = (SELECT digest FROM as_migrated.definition)) IS NOT TRUE THEN
        DROP SCHEMA IF EXISTS fanfold CASCADE;
        RETURN;
    END IF;
    EXECUTE format('TRUNCATE %s CASCADE', (
        SELECT string_agg(relation::text, ', ') FROM as_migrated.used_tables() AS relation
    ));
    FOR kept IN SELECT * FROM as_migrated.first_rows LOOP
        EXECUTE format(
            'INSERT INTO %1$s SELECT * FROM json_populate_recordset(NULL::%1$s, $1)', kept.relation
        ) USING kept.content;
    END LOOP;
    PERFORM setval(counter, next_value, false) FROM as_migrated.counters;
    ALTER SCHEMA fanfold RENAME TO spare;
END
$$;

-- False if there is no spare, and the schema must be migrated.
CREATE FUNCTION as_migrated.bring_out() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF to_regnamespace('fanfold') IS NULL AND to_regnamespace('spare') IS NOT NULL THEN
        ALTER SCHEMA spare RENAME TO fanfold;
    END IF;
    RETURN to_regnamespace('fanfold') IS NOT NULL;
END
$$;
