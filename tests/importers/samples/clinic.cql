// Every kind of table that a keyspace can have.
CREATE KEYSPACE IF NOT EXISTS clinic WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 3};
USE clinic;

CREATE TYPE address (street text, city text, lines frozen<list<text>>);

CREATE TABLE patients (
    patient_id uuid PRIMARY KEY,
    email text,
    "fullName" text,
    home frozen<address>,
    allergies set<text>,
    phones map<text, text>,
    weight float
) WITH compaction = {'class': 'LeveledCompactionStrategy'} AND comment = 'One row for each; not more';
ALTER TABLE patients ADD photo blob;
CREATE INDEX ON patients ("fullName") USING 'sai';

CREATE TABLE patients_by_email (email text PRIMARY KEY, patient_id uuid, "fullName" text);

CREATE TABLE visits_by_patient (
    patient_id uuid,
    visit_id timeuuid,
    doctor_id int,
    status text,
    notes text,
    PRIMARY KEY (patient_id, visit_id)
) WITH CLUSTERING ORDER BY (visit_id DESC) AND gc_grace_seconds = 3600;

CREATE TABLE visits_by_doctor (
    doctor_id int,
    day date, -- so that a partition stays small
    visit_id timeuuid,
    patient_id uuid,
    status text,
    PRIMARY KEY ((doctor_id, day), visit_id)
) WITH CLUSTERING ORDER BY (visit_id DESC);

CREATE MATERIALIZED VIEW visits_by_status AS
    SELECT patient_id, visit_id, status FROM visits_by_patient
    WHERE patient_id IS NOT NULL AND status IS NOT NULL AND visit_id IS NOT NULL
    PRIMARY KEY ((patient_id, status), visit_id) WITH CLUSTERING ORDER BY (visit_id DESC);

CREATE TABLE readings (
    monitor_id text,
    at timestamp,
    pulse smallint,
    source inet,
    PRIMARY KEY (monitor_id, at)
) WITH CLUSTERING ORDER BY (at DESC) AND default_time_to_live = 2592000
    AND compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'DAYS', 'compaction_window_size': 1}
    AND compression = {'class': 'ZstdCompressor', 'chunk_length_in_kb': 4};

CREATE TABLE patient_stats (patient_id uuid PRIMARY KEY, logins counter);
