# Bundles web/ into a C++ file that defines what report/html/page.h declares. npm works on a copy in
# the build folder, so the source tree can be read-only.
function(opmeter_page output)
  find_program(OPMETER_NPM npm)
  find_program(OPMETER_NODE NAMES node nodejs)
  if(NOT OPMETER_NPM OR NOT OPMETER_NODE)
    message(FATAL_ERROR "The HTML report is built with Node.js 18 or later and npm, which were not "
                        "found. Install them (on Debian: apt install npm), then build again.")
  endif()
  set(web ${PROJECT_SOURCE_DIR}/web)
  set(copy ${PROJECT_BINARY_DIR}/web)
  file(MAKE_DIRECTORY ${copy})
  add_custom_command(OUTPUT ${copy}/installed
    COMMAND ${CMAKE_COMMAND} -E copy ${web}/package.json ${web}/package-lock.json .
    COMMAND ${OPMETER_NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund
            --no-update-notifier --loglevel=error > installed.log
    COMMAND ${CMAKE_COMMAND} -E touch installed
    DEPENDS ${web}/package.json ${web}/package-lock.json
    WORKING_DIRECTORY ${copy} COMMENT "Installing the HTML report's packages" VERBATIM)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${web}/src/*)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -E rm -rf src
    COMMAND ${CMAKE_COMMAND} -E copy_directory ${web}/src src
    COMMAND ${CMAKE_COMMAND} -E copy ${web}/build.mjs ${web}/tsconfig.json .
    COMMAND ${OPMETER_NODE} build.mjs ${output}
    DEPENDS ${copy}/installed ${web}/build.mjs ${web}/tsconfig.json ${sources}
    WORKING_DIRECTORY ${copy} COMMENT "Bundling the HTML report" VERBATIM)
endfunction()
