# A toolchain file that builds for another system with Zig's compiler, which brings each system's
# headers and links the C++ library statically. OPMETER_FOR is one of the names below.

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES OPMETER_FOR)
# Linking a program would first build Zig's libraries with other flags than ours, which takes minutes.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

# glibc 2.17 is from 2012, so the agent starts wherever a runtime does.
set(linux-x86_64 Linux x86_64 x86_64-linux-gnu.2.17)
set(linux-aarch64 Linux aarch64 aarch64-linux-gnu.2.17)
set(windows-x86_64 Windows x86_64 x86_64-windows-gnu)
list(GET ${OPMETER_FOR} 0 CMAKE_SYSTEM_NAME)
list(GET ${OPMETER_FOR} 1 CMAKE_SYSTEM_PROCESSOR)
list(GET ${OPMETER_FOR} 2 triple)
# Only if it knows the target does CMake identify a compiler without linking a program.
set(CMAKE_C_COMPILER_TARGET ${triple})
set(CMAKE_CXX_COMPILER_TARGET ${triple})

# An agent is sent over slow links. Zig builds its libraries again for each choice of this flag.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -s)
endforeach()

file(GLOB packages ${CMAKE_CURRENT_LIST_DIR}/../.venv/lib/*/site-packages/ziglang)
find_program(OPMETER_ZIG zig HINTS ${packages} REQUIRED)

# CMake wants each tool to be one program.
function(opmeter_zig_tool variable name)
  set(script ${CMAKE_BINARY_DIR}/zig/${name})
  list(JOIN ARGN " " flags)
  file(CONFIGURE OUTPUT ${script} CONTENT "#!/bin/sh\nexec '${OPMETER_ZIG}' ${name} ${flags} \"$@\"\n" @ONLY)
  file(CHMOD ${script} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(${variable} ${script} CACHE FILEPATH "" FORCE)
endfunction()
opmeter_zig_tool(CMAKE_C_COMPILER cc -g0)
opmeter_zig_tool(CMAKE_CXX_COMPILER c++ -g0 -Wno-nullability-completeness)
opmeter_zig_tool(CMAKE_AR ar)
opmeter_zig_tool(CMAKE_RANLIB ranlib)
