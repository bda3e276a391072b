# The hooks that `opmeter record` and opmeter.instrument() load.
foreach(file sitecustomize.py _opmeter_hooks/__init__.py _opmeter_hooks/litert.py
             _opmeter_hooks/llamacpp.py _opmeter_hooks/onnxruntime.py _opmeter_hooks/session.py)
  configure_file(hooks/${file} ${PROJECT_BINARY_DIR}/share/opmeter/python/${file} COPYONLY)
  install(FILES hooks/${file} DESTINATION share/opmeter/python RENAME ${file} COMPONENT runtime)
endforeach()

# What `opmeter export --to parquet` runs.
configure_file(opmeter/fleet/_tables.py ${PROJECT_BINARY_DIR}/share/opmeter/write_parquet.py COPYONLY)
install(FILES opmeter/fleet/_tables.py DESTINATION share/opmeter RENAME write_parquet.py COMPONENT runtime)

# What `opmeter optimize` runs.
configure_file(opmeter/_onnx_tools.py ${PROJECT_BINARY_DIR}/share/opmeter/onnx_tools.py COPYONLY)
install(FILES opmeter/_onnx_tools.py DESTINATION share/opmeter RENAME onnx_tools.py COMPONENT runtime)

if(NOT OPMETER_PYTHON)
  return()
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS native.cc)
target_compile_options(nanobind-static PRIVATE -w)
target_link_libraries(_native PRIVATE opmeter::analysis)
target_compile_definitions(_native PRIVATE OPMETER_VERSION="${PROJECT_VERSION}")
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/lib)
if(SKBUILD)
  install(TARGETS _native DESTINATION . COMPONENT runtime)
endif()
