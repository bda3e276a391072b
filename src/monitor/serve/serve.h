#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace opmeter {

struct ServeRequest {
  std::filesystem::path folder;
  std::string host = "127.0.0.1";
  int port = 9464;  // 0 for any that is free.
  std::size_t operator_names = 0;
  std::filesystem::path state;                   // By default, a hidden file in the folder.
  std::function<void(std::string_view)> inform;  // Any thread may call these.
  std::function<void(std::string_view)> warn;
};

// Until SIGINT or SIGTERM. Call it while the program has one thread.
Status Serve(const ServeRequest& request);

}  // namespace opmeter
