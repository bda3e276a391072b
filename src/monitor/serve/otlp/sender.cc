#include "monitor/serve/otlp/sender.h"

#include <fmt/format.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <httplib.h>

#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <ctime>
#include <random>

#include "monitor/serve/otlp/otlp.pb.h"

namespace opmeter::otlp {
namespace {

using namespace std::chrono_literals;

// The specification's.
constexpr std::size_t kLargestRequest = std::size_t{64} << 20;
constexpr std::size_t kLargestResponse = std::size_t{4} << 20;
constexpr std::array kRetryable = {429, 502, 503, 504};

std::string Gzip(const std::string& bytes) {
  namespace io = google::protobuf::io;
  std::string packed;
  io::StringOutputStream sink(&packed);
  io::GzipOutputStream gzip(&sink);
  io::CodedOutputStream(&gzip).WriteString(bytes);
  gzip.Close();
  return packed;
}

// Retry-After is a number of seconds, or a date.
std::optional<std::chrono::seconds> PauseOf(const std::string& text) {
  std::int64_t seconds = 0;
  const char* const end = text.data() + text.size();
  if (const auto parsed = std::from_chars(text.data(), end, seconds);
      parsed.ec != std::errc() || parsed.ptr != end) {
    std::tm date{};
    if (strptime(text.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &date) == nullptr) return std::nullopt;
    seconds = timegm(&date) - std::time(nullptr);
  }
  if (seconds <= 0) return std::nullopt;
  return std::min<std::chrono::seconds>(std::chrono::seconds(seconds), 1h);
}

std::string Quoted(const std::string& message) {
  return message.empty() ? "" : ": " + metrics::Clean(message);
}

const char* Explain(httplib::Error error) {
  switch (error) {
    case httplib::Error::SSLServerVerification:
      return "the collector's certificate is not trusted; see OTEL_EXPORTER_OTLP_CERTIFICATE";
    case httplib::Error::SSLLoadingCerts:
      return "the trusted CA certificates cannot be read";
    case httplib::Error::SSLConnection:
      return "the TLS handshake failed";
    case httplib::Error::Connection:
    case httplib::Error::ConnectionTimeout:
      return "cannot connect";
    default:
      return "the collector gave no answer";
  }
}

}  // namespace

Sender::Sender(Endpoint endpoint, Warn warn)
    : endpoint_(std::move(endpoint)),
      warn_(std::move(warn)),
      client_(std::make_unique<httplib::Client>(endpoint_.origin, endpoint_.client_certificate,
                                                endpoint_.client_key)) {}

Sender::~Sender() = default;

Result<std::unique_ptr<Sender>> Sender::Open(const Endpoint& endpoint, const Warn& warn) {
  auto sender = std::make_unique<Sender>(endpoint, warn);
  httplib::Client& client = *sender->client_;
  if (!client.is_valid())
    return BadInput("the OTLP client's certificate or key is not in PEM form");
  if (!endpoint.certificate.empty()) client.set_ca_cert_path(endpoint.certificate);
  client.set_connection_timeout(endpoint.timeout);
  client.set_read_timeout(endpoint.timeout);
  client.set_write_timeout(endpoint.timeout);
  client.set_keep_alive(true);
  client.set_tcp_nodelay(true);
  client.set_url_encode(false);
  return sender;
}

Sender::Outcome Sender::Post(const std::string& body, std::size_t items) {
  httplib::Request request;
  request.method = "POST";
  request.path = endpoint_.path;
  request.body = body;
  request.headers = {endpoint_.headers.begin(), endpoint_.headers.end()};
  request.headers.erase("Content-Type");
  request.set_header("Content-Type", "application/x-protobuf");
  if (endpoint_.gzip) request.set_header("Content-Encoding", "gzip");
  if (!request.has_header("User-Agent"))
    request.set_header("User-Agent", "opmeter/" OPMETER_VERSION);
  std::string answer;
  request.content_receiver = [&, deadline = Clock::now() + endpoint_.timeout](
                                 const char* bytes, std::size_t size, auto... /*progress*/) {
    return answer.append(bytes, size).size() <= kLargestResponse && Clock::now() < deadline;
  };
  const httplib::Result result = client_->send(request);
  if (answer.size() > kLargestResponse)
    return {"the collector's answer is larger than 4 MiB", items};
  if (!result) return {.fault = Explain(result.error()), .lost = items, .may_retry = true};

  if (result->status / 100 == 2) {
    pb::Response response;
    if (!response.ParseFromString(answer)) return {};
    const auto& partial = response.partial_success();
    const std::size_t lost =
        std::clamp<std::int64_t>(partial.rejected(), 0, static_cast<std::int64_t>(items));
    if (lost == 0 && partial.message().empty()) return {};
    return {(lost > 0 ? "the collector rejected part of the data" : "the collector warns") +
                Quoted(partial.message()),
            lost};
  }
  pb::Failure failure;
  const std::string why = failure.ParseFromString(answer) ? Quoted(failure.message()) : "";
  return {fmt::format("the collector answered {}{}", result->status, why), items,
          std::ranges::count(kRetryable, result->status) > 0,
          PauseOf(result->get_header_value("Retry-After"))};
}

std::optional<std::size_t> Sender::Send(const Payload& payload, const std::stop_token& stop) {
  if (gave_up_) return std::nullopt;
  const std::string body = endpoint_.gzip ? Gzip(payload.bytes) : payload.bytes;
  std::minstd_rand random(std::random_device{}());
  for (std::chrono::duration<double> backoff = 1s;;
       backoff = std::min<decltype(backoff)>(2 * backoff, 30s)) {
    const bool is_last_try = stop.stop_requested();
    const Outcome outcome = payload.bytes.size() > kLargestRequest
                                ? Outcome{"a request would be larger than 64 MiB", payload.items}
                                : Post(body, payload.items);
    if (outcome.fault != last_fault_) {
      warn_(fmt::format(
          "{}: {}{}", endpoint_.shown(),
          outcome.fault.empty() ? "the collector is accepting data again" : outcome.fault,
          outcome.may_retry && !is_last_try ? "; trying again" : ""));
    }
    last_fault_ = outcome.fault;
    if (!outcome.may_retry) return outcome.lost;

    const auto jitter = backoff * std::uniform_real_distribution(0.5, 1.0)(random);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, outcome.pause ? *outcome.pause : jitter,
                                           [] { return false; });
    gave_up_ = is_last_try || (stop.stop_requested() && outcome.pause);
    if (gave_up_) {
      warn_(endpoint_.shown() + ": stopping without delivering the remaining data");
      return std::nullopt;
    }
  }
}

}  // namespace opmeter::otlp
