sonde_library(sonde_trace sonde_probes dep::sqlite dep::minizip dep::zlib FOLDERS etl spool store)
sonde_embed(sonde_trace trace_schema store/schema.sql)
