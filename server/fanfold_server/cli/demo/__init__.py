"""What `fanfold demo` adds to a server: a sample network, and a web page that shows it."""
