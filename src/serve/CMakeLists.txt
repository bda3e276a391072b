opmeter_library(serve
  SOURCES otlp/encode.cc otlp/exporter.cc otlp/sender.cc otlp/settings.cc prometheus.cc serve.cc
  USES opmeter_metrics PkgConfig::cpp-httplib PkgConfig::prometheus)
opmeter_schemas(opmeter_serve otlp/otlp.proto)
target_compile_definitions(opmeter_serve PRIVATE OPMETER_VERSION="${PROJECT_VERSION}")
