# Works between two lines of input, or under a server for one request, as scripted.py does.

def spin(seconds)
  finish = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + seconds
  while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < finish
    i = 0
    i += 1 while i < 20_000 # line: loop
  end
end

def price_rules
  spin(0.1) # line: price
end

def compare(_item)
  spin(0.1)
end

def sort_stock
  [1].sort_by(&method(:compare))
end

def ask
  Process.ppid # line: first
  i = 0
  while (i += 1) <= 2
    Process.ppid # line: second
  end
end

def produce
  Fiber.yield
  Process.ppid # line: generator
end

def forked
  Process.ppid
end

def descend(depth)
  depth.zero? ? Process.ppid : descend(depth - 1)
end

def tidy
  finish = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + 0.1
  GC.start while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < finish
end

def contend
  other = Thread.new { spin(0.15) }
  spin(0.15)
  other.join
end

# Its call comes so late that finding the line takes the second part of the index.
eval("def long\n#{"i = 1\ni += 1\n" * 200}Process.ppid\nend", binding, 'long.rb', 1)

def reuse
  (100...400).each do |number|
    eval("def made_#{number}; #{'Process.ppid;' * (number % 3 + 1)} end; made_#{number}")
    Object.remove_method("made_#{number}")
    GC.start if (number % 50).zero?
  end
end

def work
  price_rules # line: work
  sort_stock
  ask
  fiber = Fiber.new { produce }
  2.times { fiber.resume }
  descend(500)
  long
  tidy
  Process.wait(fork { forked; exit! })
  contend
  reuse
end

if $PROGRAM_NAME == __FILE__
  $stdout.sync = true
  puts 'ready'
  $stdin.gets
  work
  puts 'done'
  $stdin.gets
end
