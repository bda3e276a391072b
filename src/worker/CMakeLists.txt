opmeter_library(protocol SOURCES protocol.cc USES opmeter_tensor cereal::cereal)

# A program of its own, so that a runtime's copy of protobuf never meets ours.
add_executable(opmeter-worker main.cc service.cc threads.cc)
opmeter_unity(opmeter-worker)
target_link_libraries(opmeter-worker PRIVATE opmeter_protocol opmeter_runtimes)
set_target_properties(opmeter-worker PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/opmeter)
install(TARGETS opmeter-worker DESTINATION libexec/opmeter COMPONENT runtime)
