"""The labelling page: a queue of questions, a process that learns, and a thin server over both."""
