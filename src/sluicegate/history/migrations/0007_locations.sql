-- A digest of the relations that a result is about, since one target may build into several schemas.
alter table results add column location text;
