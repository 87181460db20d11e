//! A GitHub behind a proxy, with a certificate from a private authority. All of it is on loopback.

use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

use crate::fake::GitHub;
use crate::server::{RUNTIME, Server};
use crate::templates::{TOPIC, base, rename};
use crate::world::World;

/// Returns the authority's certificate as PEM, and what serves TLS for `localhost` under it.
fn private_authority() -> (String, TlsAcceptor) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "A private authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["localhost".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], key);
    (authority.pem(), TlsAcceptor::from(Arc::new(config.unwrap())))
}

/// Serves each connection with `serve`, and returns the port.
fn listen<F: Future<Output = std::io::Result<()>> + Send + 'static>(
    serve: impl Fn(TcpStream) -> F + Send + 'static,
) -> u16 {
    let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let port = listener.local_addr().unwrap().port();
    RUNTIME.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(stream));
        }
    });
    port
}

/// Returns the `https` address of a server that passes everything on to this `http` address.
fn behind_tls(url: &str, tls: &TlsAcceptor) -> String {
    let (url, tls) = (url::Url::parse(url).unwrap(), tls.clone());
    let inner = url.port().unwrap();
    let port = listen(move |stream| {
        let handshake = tls.accept(stream);
        async move {
            copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(("127.0.0.1", inner)).await?)
                .await
                .map(drop)
        }
    });
    format!("https://localhost:{port}{}", url.path().trim_end_matches('/'))
}

/// Returns the proxy's address, and the ports to which it has opened tunnels.
fn proxy() -> (String, Arc<Mutex<Vec<u16>>>) {
    let tunnels = Arc::new(Mutex::new(Vec::new()));
    let seen = tunnels.clone();
    let port = listen(move |stream| {
        let seen = seen.clone();
        async move {
            let (mut stream, mut head) = (BufReader::new(stream), String::new());
            while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).await? > 0 {}
            let port = head.strip_prefix("CONNECT localhost:").unwrap().split(' ').next().unwrap().parse().unwrap();
            seen.lock().unwrap().push(port);
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            copy_bidirectional(&mut stream, &mut TcpStream::connect(("127.0.0.1", port)).await?).await.map(drop)
        }
    });
    (format!("http://127.0.0.1:{port}"), tunnels)
}

#[test]
fn the_proxy_variables_and_a_private_authority_are_honoured() {
    let (github, (authority, tls), (proxy, tunnels)) = (GitHub::start(), private_authority(), proxy());
    let api = behind_tls(&github.hub().api_url, &tls);
    let blobs = behind_tls(&github.hub().blob_url, &tls);
    github.hub().blob_url.clone_from(&blobs);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, authority).unwrap();

    let server = Server::new(&api, &[("HTTPS_PROXY", &proxy)]);
    let untrusting = server.subcommand("doctor").output().unwrap();
    let text = String::from_utf8_lossy(&untrusting.stdout);
    assert!(!untrusting.status.success() && text.contains("certificate"), "{text}");

    let mut world = World::around(github, server);
    world.server.set(&[("SSL_CERT_FILE", file.path().to_str().unwrap())]);
    world.start();
    let repository = world.project(base());
    world.expect(world.propose(repository, rename()), "failure", &[TOPIC]);
    for url in [api, blobs] {
        assert!(tunnels.lock().unwrap().contains(&url::Url::parse(&url).unwrap().port().unwrap()), "{url}");
    }

    world.restart(&[("NO_PROXY", "localhost")]);
    tunnels.lock().unwrap().clear();
    world.expect(world.propose(repository, rename()), "failure", &[TOPIC]);
    assert_eq!(*tunnels.lock().unwrap(), [0; 0]);
}
