# Runs a formula's test block where there is no Homebrew, with just the parts of its language that the block uses.
# Usage: formula-test.rb FORMULA BIN_FOLDER
require "open3"
require "pathname"
require "tmpdir"

class Pathname
  def write(text)
    dirname.mkpath
    File.write(self, text)
  end
end

class Formula
  class << self
    attr_reader :test_block

    %i[desc homepage url version sha256 license head depends_on].each { |name| define_method(name) { |*| nil } }
    def test(&block) = @test_block = block
  end

  def bin = Pathname(ARGV[1])
  def testpath = @testpath ||= Pathname(Dir.mktmpdir(nil, Dir.home))
  def assert_match(wanted, text) = text.include?(wanted) || abort("no #{wanted} in #{text}")

  def pipe_output(command, input, code)
    output, status = Open3.capture2(command, stdin_data: input)
    status.exitstatus == code ? output : abort("#{command}: #{status}")
  end
end

load ARGV[0]
Mcpbridge.new.instance_eval(&Mcpbridge.test_block)
puts "the formula's test passed"
