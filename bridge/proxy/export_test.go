package proxy

const MaxReply = maxReply
