sonde_library(sonde_report sonde_trace dep::expat FOLDERS analysis diff export sql table tags views wording)
sonde_embed(sonde_report built_in_tags tags/built_in.stacktags)
file(GLOB web_files CONFIGURE_DEPENDS export/web/*.js export/web/*.css export/web/*.html)
sonde_embed(sonde_report web_files ${web_files})
