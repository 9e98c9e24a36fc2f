# The DLL that is loaded into the target. It links none of the controller's libraries: what it shares
# with them is compiled in again, so that it imports only Windows' own DLLs.
sonde_sources(sources call patch runtime script)
add_library(sonde_agent SHARED ${sources}
  ${PROJECT_SOURCE_DIR}/probes/run/evaluate.c
  ${PROJECT_SOURCE_DIR}/symbols/unwind/frame_pointer.c
  ${PROJECT_SOURCE_DIR}/symbols/interpreter/cpython.c
  ${PROJECT_SOURCE_DIR}/symbols/interpreter/interpreter.c
  ${PROJECT_SOURCE_DIR}/symbols/interpreter/weave.c
  ${PROJECT_SOURCE_DIR}/symbols/unwind/unwind.c)
set_target_properties(sonde_agent PROPERTIES PREFIX "" OUTPUT_NAME sonde-agent)
target_link_libraries(sonde_agent PRIVATE sonde_settings sonde_script_guest ntdll)
sonde_shipped(sonde_agent)
# Fields on the hot path are stored and loaded singly; a wide load of two would wait for both stores.
target_compile_options(sonde_agent PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-slp-vectorize>)
