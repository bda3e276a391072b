#include "monitor/serve/serve.h"

#include <fmt/format.h>
#include <httplib.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <list>
#include <thread>

#include "monitor/metrics/monitor.h"
#include "monitor/serve/otlp/exporter.h"
#include "monitor/serve/prometheus.h"

namespace opmeter {
namespace {

using namespace std::chrono_literals;

// Each live recording is held open.
void AllowManyFiles() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::map<std::string, std::string> ResourceOf(const std::filesystem::path& folder) {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return {{"service.name", "opmeter"},
          {"service.instance.id", fmt::format("{}:{}", name.data(), folder.native())},
          {"host.name", name.data()}};
}

// Returns the port that was bound.
Result<int> Bind(httplib::Server& server, const ServeRequest& request) {
  // The library's own choice would let two servers share a port, and each answer some scrapes.
  int listener = -1;
  server.set_socket_options([&listener](int socket) {
    listener = socket;
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  errno = 0;
  const int port = request.port == 0 ? server.bind_to_any_port(request.host)
                   : server.bind_to_port(request.host, request.port) ? request.port
                                                                     : -1;
  // With the library's queue of five, a burst of connections makes a scrape wait a second.
  if (port > 0 && listen(listener, SOMAXCONN) == 0) return port;
  const int cause = errno;
  const std::string what = fmt::format("cannot listen on {} port {}", request.host, request.port);
  if (cause == EADDRINUSE)
    return BadInput(what + ": the port is in use; choose another with --port");
  return cause == EACCES ? SystemError(cause, what)
                         : BadInput(what + ": the host is not an address of this machine");
}

// The library's pool has eight threads, and a connection that says nothing holds one for seconds.
class ThreadForEach : public httplib::TaskQueue {
 public:
  void enqueue(std::function<void()> serve) override {
    constexpr std::size_t kMost = 1000;
    const auto is_done = [](const std::future<void>& one) {
      return one.wait_for(0s) == std::future_status::ready;
    };
    std::erase_if(running_, is_done);
    if (running_.size() == kMost) running_.pop_front();
    // Where no thread can be started, the connection is served here and now.
    running_.push_back(std::async(std::launch::async | std::launch::deferred, std::move(serve)));
    if (running_.back().wait_for(0s) == std::future_status::deferred) running_.back().wait();
  }
  void shutdown() override { running_.clear(); }

 private:
  std::list<std::future<void>> running_;  // Dropping one waits for its end.
};

void Route(httplib::Server& server, metrics::Monitor& monitor) {
  using Handled = httplib::Server::HandlerResponse;
  server.new_task_queue = [] { return new ThreadForEach; };
  server.set_tcp_nodelay(true);
  server.set_keep_alive_max_count(1);
  // Ahead of the library's routing, so that no request's body is read.
  server.set_pre_routing_handler([&](const httplib::Request& asked, httplib::Response& answer) {
    if (asked.path != "/metrics") {
      answer.status = 404;
      answer.set_content("opmeter's metrics are at /metrics\n", "text/plain");
    } else if (asked.method != "GET" && asked.method != "HEAD") {
      answer.status = 405;
      answer.set_header("Allow", "GET, HEAD");
    } else {
      answer.set_content(ToPrometheus(monitor.Collect()), kPrometheusType);
    }
    return Handled::Handled;
  });
}

}  // namespace

Status Serve(const ServeRequest& request) {
  std::error_code error;
  const std::filesystem::path folder = canonical(request.folder, error);
  // Listing fails if the path is not a folder, or is not readable.
  if (!error) static_cast<void>(std::filesystem::directory_iterator(folder, error));
  if (error) return SystemError(error.value(), request.folder.native());
  OPMETER_ASSIGN(const otlp::Settings settings,
                 otlp::ReadSettings(ResourceOf(folder), request.warn));
  httplib::Server server;
  OPMETER_ASSIGN(const int port, Bind(server, request));
  AllowManyFiles();
  std::signal(SIGPIPE, SIG_IGN);

  otlp::Exporter exporter(settings, request.warn);
  metrics::Monitor::Options options{request.folder, request.operator_names, request.warn};
  if (exporter.wants_events())
    options.tell = [&](metrics::Event event) { return exporter.Enqueue(std::move(event)); };
  Descriptor claim;
  options.state = request.state.empty() ? metrics::ClaimStateFile(folder, claim) : request.state;
  metrics::Monitor monitor(options);
  Route(server, monitor);

  sigset_t ends;
  sigemptyset(&ends);
  sigaddset(&ends, SIGINT);
  sigaddset(&ends, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &ends, nullptr);
  OPMETER_TRY(exporter.Start(monitor));
  monitor.Refresh();
  std::atomic<bool> has_stopped = false;
  std::jthread listener([&] {
    server.listen_after_bind();
    has_stopped = true;
  });
  // A stop is lost until it runs.
  while (!server.is_running() && !has_stopped) std::this_thread::sleep_for(1ms);
  const bool is_ipv6 = request.host.find(':') != std::string::npos;
  request.inform(fmt::format("serving {} at http://{}:{}/metrics", request.folder.native(),
                             is_ipv6 ? "[" + request.host + "]" : request.host, port));
  if (settings.metrics) request.inform("sending metrics to " + settings.metrics->shown());
  if (settings.logs) request.inform("sending logs to " + settings.logs->shown());

  // Between scrapes too, for a file that comes and goes, and for the log.
  constexpr timespec kPeriod{.tv_sec = 1};
  while (sigtimedwait(&ends, nullptr, &kPeriod) < 0 && !has_stopped) monitor.Refresh();
  const bool has_failed = has_stopped;
  // A second signal ends it at once.
  pthread_sigmask(SIG_UNBLOCK, &ends, nullptr);
  monitor.Collect();
  exporter.Stop();
  // Before the port is free, so that the next server on it takes the same state file.
  claim = Descriptor();
  server.stop();
  if (has_failed)
    return {Code::kFailed, Origin::kSystem, "the metrics server can no longer accept connections"};
  return {};
}

}  // namespace opmeter
