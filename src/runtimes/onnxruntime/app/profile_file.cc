// A session's profile, in the one layout that the runtime writes.
#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "base/os_files.h"
#include "opmeter/front_ends.h"
#include "runtimes/onnxruntime/app/samples.h"

using namespace opmeter;
using wire::Word;

namespace {

// The runtime writes one event a line, and older ones do not escape names.
std::string_view ValueOf(std::string_view line, std::string_view key, std::string_view end = "\"") {
  const std::size_t place = line.find(key);
  if (place == std::string_view::npos) return "";
  line = After(line, place + key.size());
  line = After(line, line.find_first_not_of(" :"));
  if (line.starts_with('"')) line.remove_prefix(1);
  return FirstOf(line, line.find(end));
}

Word NumberOf(std::string_view line, std::string_view key) {
  const std::string_view digits = ValueOf(line, key);
  Word number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

// A node that has ended and that no other has been found to hold.
struct Loose {
  Word thread;
  Word start;
  Word length;
};

}  // namespace

void opmeter_front_ort_read(const char* path,
                            void (*visit)(void* context, const opmeter_front_call* call),
                            void* context) {
  const os::FileBytes file(path);
  std::string_view json = file.view();
  const auto lines = static_cast<std::size_t>(std::count(json.begin(), json.end(), '\n')) + 1;
  const Allocated<Loose> memory(static_cast<Loose*>(std::calloc(lines, sizeof(Loose))));
  Loose* const loose = memory.get();
  for (std::size_t count = 0; loose != nullptr && !json.empty();) {
    const std::string_view line = FirstOf(json, json.find('\n'));
    json = After(json, line.size() + 1);
    const std::string_view name = ValueOf(line, R"("name")", R"(","args")");
    const Loose event{NumberOf(line, R"("tid")"), NumberOf(line, R"("ts")"),
                      NumberOf(line, R"("dur")")};
    if (name == "model_run" && std::exchange(count, 0) > 0) {
      const opmeter_front_call run{.total_ns = event.length * 1000};
      visit(context, &run);
    }
    if (!name.ends_with("_kernel_time")) continue;
    // An If or a Loop is written after the nodes in it.
    Word inside = 0;
    while (count > 0 && loose[count - 1].thread == event.thread &&
           loose[count - 1].start >= event.start)
      inside += loose[--count].length;
    loose[count++] = event;
    const std::string_view arguments = After(line, name.data() + name.size() - line.data());
    const hooks::OperatorName op = hooks::ort::NameNode(name, ValueOf(arguments, R"("op_name")"),
                                                        ValueOf(arguments, R"("provider")"),
                                                        NumberOf(arguments, R"("node_index")"));
    const std::array texts = {TextBuffer(op.name), TextBuffer(op.type), TextBuffer(op.backend)};
    const opmeter_front_call call{texts[0].c_str(),
                                  texts[1].c_str(),
                                  texts[2].c_str(),
                                  op.key,
                                  (event.length - std::min(inside, event.length)) * 1000,
                                  event.length * 1000};
    visit(context, &call);
  }
}
