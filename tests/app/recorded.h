#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>
#include <thread>

#include "formats/opr/contents.h"
#include "opmeter/opmeter.hpp"

namespace opmeter::test {

namespace fs = std::filesystem;
using opr::Contents;

inline std::string BytesOf(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

// Empty on success.
inline std::string Message(opmeter_status status) {
  return status == nullptr ? "" : OwnedStatus(status)->message;
}

inline bool Holds(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

inline void OnThreads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
}

inline std::string NameOf(const Contents& contents, const wire::Record& record) {
  const std::string_view text = contents.TextOf(contents.rows[record.label.row()].text);
  return std::string(text.substr(0, text.find('\0')));
}

// Over all rows of this name, cold or not.
inline wire::Totals TotalsOf(const Contents& contents, std::string_view name) {
  wire::Totals sum{};
  for (const wire::Row& row : contents.rows) {
    const std::string_view text = contents.TextOf(row.text);
    for (const wire::Totals& part : row.totals) {
      if (text.substr(0, text.find('\0')) == name)
        sum = {sum.calls + part.calls, sum.ticks + part.ticks, sum.self_ticks + part.self_ticks};
    }
  }
  return sum;
}

// Each test has a folder, and ends with no recording.
class InFolder : public testing::Test {
 protected:
  InFolder() { fs::create_directory(folder); }
  ~InFolder() override {
    opmeter_recording_stop();
    fs::remove_all(folder);
  }

  void Start(std::size_t bytes = 1 << 20) {
    ASSERT_EQ(Message(opmeter_recording_start(file.c_str(), bytes)), "");
  }
  static Contents Read(const fs::path& path) {
    return *opr::ReadContents(opr::BytesIn(BytesOf(path)));
  }
  Contents Read() const { return Read(file); }

  fs::path folder =
      fs::canonical(fs::temp_directory_path()) / ("app-test-" + std::to_string(getpid()));
  fs::path file = folder / "app.opr";
};

}  // namespace opmeter::test
