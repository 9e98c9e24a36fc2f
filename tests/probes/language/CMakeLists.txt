if(WIN32)
  sonde_test_target(language_msvc SHARED targets/msvc.cpp targets/msvc.def)
  target_compile_options(language_msvc PRIVATE --target=x86_64-pc-windows-msvc -fno-rtti -fno-exceptions)
  sonde_test_target(language targets/plain.c targets/gnu.cpp)
  target_link_libraries(language PRIVATE language_msvc)
  set(targets language)
  sonde_test(probe_captures LIBRARIES sonde_probes NEEDS ${targets})

  # The agent's copy of the evaluator may call nothing but the two readers of call_state.h.
  add_library(freestanding_evaluator OBJECT ${PROJECT_SOURCE_DIR}/probes/run/evaluate.c)
  target_link_libraries(freestanding_evaluator PRIVATE sonde_settings)
  add_test(NAME evaluator_is_freestanding COMMAND ${CMAKE_NM} --undefined-only --just-symbol-name
           $<TARGET_OBJECTS:freestanding_evaluator>)
  set_tests_properties(evaluator_is_freestanding PROPERTIES
    PASS_REGULAR_EXPRESSION "^target_read\r?\ntarget_read_text\r?\n$")
endif()

sonde_test(probe_syntax LIBRARIES sonde_probes)
sonde_test(probe_during LIBRARIES sonde_probes)
sonde_test(probe_resolve SOURCES fake_call.c LIBRARIES sonde_probes NEEDS ${targets})
sonde_test(probe_evaluate SOURCES fake_call.c LIBRARIES sonde_probes NEEDS ${targets})

sonde_fuzzer(probe_text RUNS 10000 SEEDS seeds SOURCES fake_call.c LIBRARIES sonde_probes dep::sqlite)
sonde_fuzzer(capture_format RUNS 20000 SEEDS seeds LIBRARIES sonde_probes dep::sqlite)
if(TARGET test_fuzz_probe_text)
  target_compile_definitions(test_fuzz_probe_text PRIVATE WINDOWS_TARGETS="${WINDOWS_TARGETS}")
endif()
