"""What is written besides IR: statistics, summaries, the report and scripts."""
