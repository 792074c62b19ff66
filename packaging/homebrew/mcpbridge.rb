class Mcpbridge < Formula
  desc "Web, file, shell and SQLite tools, agents and a gateway for MCP hosts"
  homepage "https://github.com/mcpbridge/mcpbridge"
  license "MIT"
  head "https://github.com/mcpbridge/mcpbridge.git", branch: "main"

  depends_on "go" => :build

  def install
    ENV["CGO_ENABLED"] = "0"
    ldflags = "-s -w -X github.com/mcpbridge/mcpbridge/internal/version.release=#{version}"
    system "go", "build", *std_go_args(ldflags: ldflags)
    generate_completions_from_executable(bin/"mcpbridge", "completion")
  end

  test do
    (testpath/"root/note.txt").write "brewed"
    requests = <<~JSON
      {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"brew","version":"1"}}}
      {"jsonrpc":"2.0","method":"notifications/initialized"}
      {"jsonrpc":"2.0","id":2,"method":"tools/list"}
      {"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"read_file","arguments":{"path":"note.txt"}}}
    JSON
    replies = pipe_output("#{bin}/mcpbridge --read-root #{testpath}/root", requests, 0)
    assert_match '"protocolVersion":"2025-06-18"', replies
    assert_match '"name":"fetch_url"', replies
    assert_match '"text":"brewed"', replies
  end
end
