if(NOT WIN32)
  return()
endif()

sonde_test_target(sampled sampled.c)
sonde_test_target(known_time known_time.c)
foreach(step 1 2)
  sonde_test_target(sampled_plugin${step} SHARED sampled_plugin.c)
  target_compile_definitions(sampled_plugin${step} PRIVATE STEP=${step})
  target_link_options(sampled_plugin${step} PRIVATE LINKER:--image-base=0x6a000000)
endforeach()

add_library(sonde_turns STATIC turns.c)
target_link_libraries(sonde_turns PUBLIC sonde_test_support)
add_dependencies(sonde_turns sampled)

# As objects, so that its etw_api() is linked in place of the library's.
add_library(sonde_etw_mock OBJECT etw_mock.c etw_mock_log.c)
target_link_libraries(sonde_etw_mock PUBLIC sonde_sampling sonde_etl_builder)
target_link_options(sonde_etw_mock PUBLIC LINKER:--wrap=observer_add_process LINKER:--wrap=observer_add_code)

sonde_test(etw_session LIBRARIES sonde_etw_mock)

add_executable(sonde_with_etw_mock $<TARGET_OBJECTS:sonde> elevated_prompt.c)
target_link_options(sonde_with_etw_mock PRIVATE LINKER:--wrap=process_own_rights)
get_target_property(sonde_libraries sonde LINK_LIBRARIES)
target_link_libraries(sonde_with_etw_mock PRIVATE sonde_etw_mock ${sonde_libraries})
set_target_properties(sonde_with_etw_mock PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/targets)

sonde_test(user_sampler SERIAL SOURCES attribution.c LIBRARIES sonde_turns sonde_sampling
           NEEDS sampled_plugin1 sampled_plugin2 known_time)
sonde_test(etw_recording SERIAL SOURCES attribution.c NEEDS contended sampled launched sonde_with_etw_mock)

sonde_test_target(odd_frames odd_frames.c odd_frames.S)
sonde_test(whole_stacks NEEDS odd_frames)

if(CMAKE_CROSSCOMPILING)
  set(goroutines ${CMAKE_BINARY_DIR}/targets/goroutines.exe)
  add_custom_command(OUTPUT ${goroutines} DEPENDS goroutines.go VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env GOOS=windows GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go
            go build -o ${goroutines} ${CMAKE_CURRENT_SOURCE_DIR}/goroutines.go)
  add_custom_target(goroutines ALL DEPENDS ${goroutines})
  sonde_test(go_stacks NEEDS goroutines)
endif()

sonde_test(hung_hold LIBRARIES sonde_sampling)
sonde_test(process_calls LIBRARIES sonde_sampling)

sonde_test(sampler_estimates SOURCES scheduler_model.c LIBRARIES sonde_sampling)
foreach(name system_now_ns holder_open holder_stop holder_copy holder_release holder_snapshot thread_state_query
             thread_cpu_query thread_waiting_call snapshot_stack spool_sample spool_wait)
  target_link_options(test_sampler_estimates PRIVATE LINKER:--wrap=${name})
endforeach()

sonde_add_areas()
