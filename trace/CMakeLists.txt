sonde_library(sonde_trace sonde_probes dep::sqlite dep::minizip dep::zlib dep::expat FOLDERS etl spool store)
sonde_embed(sonde_trace trace_schema store/schema.sql)
sonde_embed(sonde_trace well_known_events etl/read/schema/well_known.txt)
