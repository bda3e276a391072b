// opmeter._native: the two libraries' C ABIs, for Python.
#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "opmeter/analysis.h"
#include "opmeter/front_ends.h"

namespace nb = nanobind;

namespace {

PyObject* error_type = nullptr;

// The message may hold a path, which need not be UTF-8.
void Check(opmeter_status status) {
  if (status == nullptr) return;
  const nb::object message = nb::steal(PyUnicode_DecodeFSDefault(status->message));
  opmeter_status_free(status);
  PyErr_SetObject(error_type, message.ptr());
  throw nb::python_error();
}

auto Unlocked(auto call) {
  const nb::gil_scoped_release unlocked;
  return call();
}

std::string PathOf(const nb::bytes& path) {
  std::string copy(path.c_str(), path.size());
  if (copy.find('\0') != std::string::npos) throw nb::value_error("a path has a null byte");
  return copy;
}

class Tag {
 public:
  explicit Tag(std::string text) : text_(std::move(text)) {}
  Tag(const Tag&) = delete;
  Tag& operator=(const Tag&) = delete;

  opmeter_event Begin(std::uint64_t metadata1, std::uint64_t metadata2) {
    return opmeter_event_begin(&tag_, OPMETER_EVENT_DEFAULT, metadata1, metadata2);
  }

 private:
  std::string text_;
  opmeter_tag tag_{text_.c_str(), 0};
};

// Its owner closes it before letting it go.
class Lines {
 public:
  Lines(nb::callable take, bool evaluations) : take_(std::move(take)) {
    Check(opmeter_front_lines_open(Give, this, evaluations ? 1 : 0, &provider_));
  }

  // It waits for threads that are in the callback, and those need the interpreter's lock.
  void Close() {
    const opmeter_provider* const provider = std::exchange(provider_, nullptr);
    Check(Unlocked([&] { return opmeter_json_lines_close(provider); }));
  }

 private:
  static void Give(void* self, const char* line, std::size_t size) {
    const nb::gil_scoped_acquire locked;
    const nb::error_scope earlier;
    const nb::callable take = static_cast<Lines*>(self)->take_;
    try {
      take(nb::bytes(line, size));
    } catch (nb::python_error& error) {
      // It cannot pass through the library, so it is raised again when that returns.
      if (error.matches(PyExc_KeyboardInterrupt)) return PyErr_SetInterrupt();
      error.discard_as_unraisable(take);
    }
  }

  nb::callable take_;
  const opmeter_provider* provider_ = nullptr;
};

// `make` puts a text for free() in its argument.
nb::bytes TextFrom(auto make) {
  char* text = nullptr;
  // With no destructor to take the lock back: at exit, Python ends a thread that asks for it.
  PyThreadState* const thread = PyEval_SaveThread();
  const opmeter_status status = make(&text);
  PyEval_RestoreThread(thread);
  Check(status);
  return nb::bytes(std::unique_ptr<char, decltype(&std::free)>(text, std::free).get());
}

class Metrics {
 public:
  Metrics(const nb::bytes& path, std::size_t operator_names) {
    Check(opmeter_front_metrics_open(PathOf(path).c_str(), operator_names, &monitor_));
  }
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics() { opmeter_front_metrics_close(monitor_); }

  nb::bytes Read(const nb::bytes& given) {
    const std::string path = PathOf(given);
    return TextFrom(
        [&](char** json) { return opmeter_front_metrics_read(monitor_, path.c_str(), json); });
  }

 private:
  opmeter_front_metrics* monitor_ = nullptr;
};

nb::bytes ModelName(const nb::bytes& given) {
  const std::string path = PathOf(given);
  return TextFrom([&](char** name) { return opmeter_front_metrics_name(path.c_str(), name); });
}

nb::bytes Rows(const nb::bytes& recording) {
  const char* const bytes = recording.c_str();
  const std::size_t size = recording.size();
  return TextFrom([&](char** lines) { return opmeter_front_rows(bytes, size, lines); });
}

nb::bytes Show(const std::vector<nb::bytes>& given, std::int64_t warmup) {
  std::vector<std::string> paths;
  std::vector<const char*> pointers;
  for (const nb::bytes& path : given) paths.push_back(PathOf(path));
  for (const std::string& path : paths) pointers.push_back(path.c_str());
  opmeter_analysis_options options = opmeter_analysis_defaults(OPMETER_JSON);
  options.warmup = warmup;
  return TextFrom([&](char** json) {
    return opmeter_analysis_show(pointers.data(), pointers.size(), &options, json);
  });
}

}  // namespace

NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);
  opmeter_telemetry_language("Python");
  module.attr("__version__") = OPMETER_VERSION;
  error_type = PyErr_NewExceptionWithDoc(
      "opmeter.Error", "Raised when opmeter fails. The message names the cause.", nullptr, nullptr);
  module.attr("Error") = nb::handle(error_type);
  nb::class_<Tag>(module, "Tag").def(nb::init<std::string>()).def("begin", &Tag::Begin);
  nb::class_<Lines>(module, "Lines")
      .def(nb::init<nb::callable, bool>())
      .def("close", &Lines::Close);
  nb::class_<Metrics>(module, "Metrics")
      .def(nb::init<nb::bytes, std::size_t>())
      .def("read", &Metrics::Read);
  module.def("end", opmeter_event_end);
  module.def("start", [](const nb::bytes& path, std::size_t size) {
    Check(opmeter_recording_start(PathOf(path).c_str(), size));
  });
  module.def("model_name", ModelName);
  module.def("rows", Rows);
  module.def("stop", opmeter_recording_stop);
  module.def("path", []() -> nb::object {
    const char* const path = opmeter_recording_path();
    return path == nullptr ? nb::none() : nb::object(nb::bytes(path));
  });
  module.def("show", Show);
}
