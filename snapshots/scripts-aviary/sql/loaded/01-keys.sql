ALTER TABLE birds ADD PRIMARY KEY (ring);
CREATE INDEX wrens ON sightings (ring) WHERE species = 'wren';
