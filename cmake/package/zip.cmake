# Installs the build in BUILD and packs it as ZIP, with the programs and the guide at the top.
set(installed ${BUILD}/package/installed)
set(top ${BUILD}/package/top)
file(GLOB earlier ${BUILD}/sonde-*-win64.zip)
file(REMOVE_RECURSE ${installed} ${top} ${earlier})
unset(ENV{DESTDIR})
execute_process(COMMAND ${CMAKE_COMMAND} --install ${BUILD} --prefix ${installed}
                OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
file(COPY ${installed}/bin/ ${installed}/share/sonde/ DESTINATION ${top})
file(GLOB entries RELATIVE ${top} ${top}/*)
execute_process(COMMAND ${CMAKE_COMMAND} -E tar cf ${ZIP} --format=zip ${entries}
                WORKING_DIRECTORY ${top} COMMAND_ERROR_IS_FATAL ANY)
