from labelnoise.bench.cli import main

main()
