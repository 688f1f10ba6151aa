"""From traces to what a learner sees: sentences, pictures and frames. Nothing here needs Jupyter."""
